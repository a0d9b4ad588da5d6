"""Embedders and back ends that only model folders of earlier releases hold."""

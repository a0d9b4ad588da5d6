"""From speech to one vector for its speaker: i-vectors, supervectors, our network, and pretrained networks."""

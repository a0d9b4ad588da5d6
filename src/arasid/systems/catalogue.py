"""Every kind of system, embedder and back end. A stored model can hold a kind only once its module is imported."""

import arasid.embedders.ivector
import arasid.embedders.pretrained
import arasid.embedders.wideband
import arasid.scoring.nap
import arasid.systems.gmm
import arasid.systems.multicondition
import arasid.systems.vector  # noqa: F401

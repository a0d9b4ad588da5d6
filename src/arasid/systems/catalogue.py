"""Every kind of system, embedder and back end. A stored model can hold a kind only once its module is imported."""

import arasid.embedders.ivector
import arasid.embedders.pretrained
import arasid.scoring.nap
import arasid.storage.compat.kinds.backends
import arasid.storage.compat.kinds.embedders
import arasid.systems.gmm
import arasid.systems.multicondition
import arasid.systems.vector  # noqa: F401

import sys

import numpy as np
from safetensors.numpy import save_file

save_file({"scale": np.array(2, np.float32), "shift": np.full(3, 7, np.float32)}, sys.argv[1])

"""write_shards INDEX FIRST SECOND: the weights of functions.layer, as a sharded checkpoint."""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

index, *shards = map(Path, sys.argv[1:])
arrays = {"w": np.full((256, 256), 0.5, np.float32), "b": np.arange(256, dtype=np.float32) / 256}
for shard, (key, array) in zip(shards, arrays.items(), strict=True):
    save_file({key: array}, shard)
weight_map = {key: shard.name for shard, key in zip(shards, arrays, strict=True)}
index.write_text(json.dumps({"weight_map": weight_map}))

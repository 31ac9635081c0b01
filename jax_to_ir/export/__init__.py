"""From a Python function to HLO, StableHLO or a GraphDef."""

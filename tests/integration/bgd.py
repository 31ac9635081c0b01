"""BuildGrid's command."""

import importlib.metadata

if __name__ == "__main__":
    importlib.metadata.entry_points(group="console_scripts")["bgd"].load()()

"""rattler_install.py INSTALLER PACKAGE_CACHE PREFIX PLATFORM SPEC...: one conda installation.

If PREFIX ends in .lock, that file gets the packages instead, and nothing is installed.
"""

import asyncio
import os
import sys
from pathlib import Path

# conda writes its prefix into files. Where those are inputs of actions, it must not vary.
_NOWHERE = "/nonexistent/rules_jax"
_ACTION_INPUTS = ("compiler-", "libraries-", "python-")
# The oldest systems that the pinned wheels run on. A lock must hold for any machine.
_OLDEST = {
    "linux": {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"},
    "osx": {"__osx": "12.0", "__unix": "0"},
}


async def install(package_cache: Path, prefix: Path, platform: str, specs: list[str]) -> None:
    import rattler

    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _OLDEST[platform.partition("-")[0]].items()
    ]
    is_lock = prefix.suffix == ".lock"
    is_foreign = platform != str(rattler.Platform.current())
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=package_cache / "index"),
        platforms=[platform, "noarch"],
        virtual_packages=system if is_lock or is_foreign else rattler.VirtualPackage.detect(),
    )
    if is_lock:
        line = '{}[version="=={}",build={},sha256={}]\n'
        fields = ((r.name.normalized, r.version, r.build, r.sha256.hex()) for r in records)
        prefix.write_text("".join(sorted(line.format(*each) for each in fields)))
        return
    megabytes = sum(record.size or 0 for record in records) // 1_000_000
    print(f"rules_jax: fetching {len(records)} packages ({megabytes} MB)", flush=True)
    await rattler.install(
        records,
        prefix,
        cache_dir=package_cache,
        show_progress=True,
        alternative_target_prefix=_NOWHERE if prefix.name.startswith(_ACTION_INPUTS) else None,
    )


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    status = 0
    try:
        asyncio.run(install(Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4], sys.argv[5:]))
    except (Exception, KeyboardInterrupt) as error:
        print(f"{type(error).__name__}: {error}", flush=True)
        status = 1
    # rattler's worker threads can crash an interpreter that is shutting down.
    os._exit(status)

"""Builds the message packages into the virtual environment that runs this script, so that nothing needs sourcing."""

import os
import re
import subprocess
import sys
import sysconfig
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

import numpy as np

REPOSITORY = Path(__file__).resolve().parents[1]
PREFIX = Path(sys.prefix)


def patch_wheel_include_paths() -> None:
    """Replace the Python and NumPy include directories of the wheels' build host in their CMake files."""
    version = sysconfig.get_python_version()
    tag = "cp" + sysconfig.get_config_var("py_version_nodot")
    build_prefix = f"/opt/python/{tag}-{tag}"
    replacements = {
        f"{build_prefix}/include/python{version}": sysconfig.get_path("include"),
        f"{build_prefix}/lib/python{version}/site-packages/numpy/_core/include": np.get_include(),
    }
    pattern = re.compile("|".join(map(re.escape, replacements)))
    has_local_paths = False
    for path in PREFIX.glob("share/*/cmake/*.cmake"):
        text, match_count = pattern.subn(lambda match: replacements[match[0]], path.read_text())
        if match_count:
            path.unlink()  # the file may be a hard link into the installer's cache
            path.write_text(text)
        has_local_paths |= np.get_include() in text
    if not has_local_paths:
        sys.exit(f"no CMake file in {PREFIX}/share names {build_prefix}; the ROS 2 wheels have an unknown layout")


def build_package(source_directory: Path) -> None:
    environment = dict(os.environ)
    for name, directory in (("AMENT_PREFIX_PATH", PREFIX), ("CMAKE_PREFIX_PATH", PREFIX), ("PATH", PREFIX / "bin")):
        environment[name] = os.pathsep.join(filter(None, [str(directory), environment.get(name)]))
    build_directory = PREFIX / "build" / source_directory.name
    options = [
        f"-DCMAKE_INSTALL_PREFIX={PREFIX}",
        f"-DCMAKE_INSTALL_RPATH={PREFIX / 'lib'}",  # the libraries find each other without LD_LIBRARY_PATH
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DBUILD_TESTING=OFF",
        "-Wno-author",
    ]
    for arguments in (
        ["-S", str(source_directory), "-B", str(build_directory), *options],
        ["--build", str(build_directory), "--parallel", str(os.process_cpu_count()), "--target", "install"],
    ):
        step = subprocess.run(["cmake", *arguments], env=environment, capture_output=True, text=True, check=False)
        if step.returncode:
            sys.exit(f"{step.stdout}{step.stderr}\nfailed to build {source_directory}")


def main() -> None:
    if any(distributions(name="ros-rclpy")):
        patch_wheel_include_paths()
    # Third-party message types that the nodes use and the ROS 2 wheels lack.
    for manifest in sorted(REPOSITORY.glob("scripts/interfaces/*/package.xml")):
        if not find_spec(manifest.parent.name):
            build_package(manifest.parent)
    build_package(REPOSITORY / "hoi_msgs")


if __name__ == "__main__":
    main()

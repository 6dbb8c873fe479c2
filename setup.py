# colcon reads these values as literals, so the metadata stays here and out of pyproject.toml.
from glob import glob

from setuptools import find_packages, setup

setup(
    name="edgesr_ros",
    version="0.4.0",
    description="Sharp depth at the colour camera's resolution, in real time, for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["edgesr_ros*"]),
    package_data={"edgesr_ros": ["py.typed", "weights/*.safetensors", "report/page/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/edgesr_ros"]),
        ("share/edgesr_ros", ["package.xml"]),
        ("share/edgesr_ros/launch", glob("launch/*.launch.py")),
        ("share/edgesr_ros/config", glob("config/*.*")),
        ("share/edgesr_ros/config/cameras", glob("config/cameras/*.yaml")),
    ],
    install_requires=[
        "backports.zstd; python_version < '3.14'",
        "click>=8.0",
        "filelock>=3.4",
        "lz4",
        "matplotlib>=3.7",
        "numba>=0.57,<0.69",  # the vector library and the cache use its private interfaces
        "numpy>=1.21",
        "opencv-contrib-python-headless>=4.5,<6",
        "pillow>=9.1",
        "rich>=12",
        "rosbags>=0.11,<0.12",
        "ruamel.yaml>=0.17",
        "safetensors>=0.4",
        "scikit-image>=0.20",
        "scipy>=1.8",
        "torch>=2.1,<3",
    ],
    extras_require={
        "slam": ["open3d"],
        "train": ["embreex>=2.17"],  # renders scanned models; it has no wheels for ARM Linux
        "test": ["hypothesis", "pytest"],
    },
    entry_points={
        "console_scripts": [
            "edgesr = edgesr_ros.cli:main",
            "upsample_node = edgesr_ros.node:main",
        ]
    },
)

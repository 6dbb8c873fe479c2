from edgesr_ros.cli import main

main(prog_name="edgesr")

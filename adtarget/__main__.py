from adtarget.cli import main

main(prog_name="adtarget")

# Run the experiments of config.yaml. The rules come with the passlab package.

from passlab.workflow import RULES


include: RULES


rule all:
    default_target: True
    input:
        RESULTS,

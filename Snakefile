"""Run the experiments of config.yaml. The rules come with the passlab package."""

from passlab.workflow import RULES


include: RULES


rule all:
    input:
        RESULTS,
    default_target: True

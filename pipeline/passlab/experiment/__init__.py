"""What is to be measured: the config, the corpus, variants, revisions, the plan and peers."""

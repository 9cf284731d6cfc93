"""What every layer needs: errors, files, the cache, processes, git, toolchains and YAML."""

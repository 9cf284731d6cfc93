sources: ../_shared/ocaml/dune-project
args: [compile, 18, 1]
tags: [ocaml]
sizes:
  small: {args: [compile, 5, 1]}

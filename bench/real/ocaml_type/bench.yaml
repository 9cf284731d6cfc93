sources: ../_shared/ocaml/dune-project
args: [type, 20, 1]
tags: [ocaml]
sizes:
  small: {args: [type, 5, 1]}

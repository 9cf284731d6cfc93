experiments:
  coloring: {corpus: small, vary: {coloring: [on, off]}}
  internalize: {corpus: small, programs: [branches], vary: {internalize: [none, main-only]}}
sampling: {rounds: 10}

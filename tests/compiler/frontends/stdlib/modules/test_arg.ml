open Check

let run () =
  let verbose = ref false and count = ref 0 and rest = ref [] in
  let specs =
    Arg.align
      [
        ("-v", Arg.Set verbose, " Be verbose");
        ("-n", Arg.Set_int count, "N How many");
        ("-x", Arg.Float show, "X A float");
        ("-mode", Arg.Symbol ([ "a"; "b" ], show), " The mode");
        ("--", Arg.Rest_all show, " The rest");
      ]
  in
  let parse words =
    let argv = Array.of_list ("tool" :: words) in
    Arg.parse_argv ~current:(ref 0) argv specs (fun word -> rest := word :: !rest) "usage";
    (!verbose, !count, !rest)
  in
  each
    [ [ "-v"; "-n=4"; "f"; "-x"; "1e3"; "--"; "-v" ]; [ "-n"; "x" ]; [ "-mode"; "c" ]; [ "-help" ] ]
    parse;
  Arg.write_arg "words" [| "a b"; ""; "c" |];
  show (Arg.read_arg "words");
  Arg.parse specs show "usage"

open Check

let run () =
  show StringLabels.(concat [ "a"; "b" ] ~sep:"+", map "ab" ~f:Char.uppercase_ascii);
  show (StringLabels.ends_with "name.ml" ~suffix:".ml")

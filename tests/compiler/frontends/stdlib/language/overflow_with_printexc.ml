open Check

let rec endless list = 1 :: endless (opaque list)

let run () =
  Format.printf "@[flushed by at_exit";
  show (endless [ 0 ])

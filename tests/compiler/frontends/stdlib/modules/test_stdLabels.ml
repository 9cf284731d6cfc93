open Check

open StdLabels

let run () = show (List.map [ 1; 2 ] ~f:succ, String.sub "abc" ~pos:1 ~len:1, Array.init 2 ~f:float)

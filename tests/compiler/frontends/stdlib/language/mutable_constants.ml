open Check

type cell = { mutable count : int; name : string }
type point = { mutable x : float; y : float }

let fresh () = ([| 1; 2; 3; 4; 5; 6 |], [| 1.; 2.; 3.; 4.; 5. |], { count = 0; name = "c" }, { x = 0.; y = 1. }, ref [])

let run () =
  for _ = 1 to 2 do
    let ((ints, floats, cell, point, list) as all) = fresh () in
    show all;
    ints.(0) <- 9;
    floats.(0) <- 9.;
    cell.count <- 9;
    point.x <- 9.;
    list := [ 9 ];
    show (all, { point with y = 2. })
  done

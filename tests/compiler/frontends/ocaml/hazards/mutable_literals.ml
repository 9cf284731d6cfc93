(* Nothing mutable is shared, between evaluations or between equal literals. *)
type cell = { mutable count : int }
type point = { mutable x : float; y : float }

let fresh () = ([| 1; 2; 3; 4; 5; 6 |], [| 1.; 2.; 3.; 4.; 5. |], [| "a" |], { count = 0 }, { x = 1.; y = 2. }, ref [])

let () =
  for _ = 1 to 3 do
    let ints, floats, strings, cell, point, list = fresh () in
    ints.(0) <- ints.(0) + 1;
    floats.(0) <- floats.(0) +. 1.;
    strings.(0) <- strings.(0) ^ "b";
    cell.count <- cell.count + 1;
    point.x <- point.x +. point.y;
    list := 1 :: !list;
    List.iter print_int [ ints.(0); cell.count; List.length !list ];
    List.iter print_float [ floats.(0); point.x ];
    print_string strings.(0)
  done

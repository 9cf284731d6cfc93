open Check

let run () =
  each [ ""; "a"; "abcdefgh"; "abcdefghi"; "abcdefg\000"; "z" ] (function
    | "" -> 0 | "a" | "b" -> 1 | "abcdefgh" -> 2 | "abcdefghi" -> 3 | "abcdefg" -> 4 | _ -> 5);
  each [ '\000'; '5'; 'a'; 'q'; '\255' ] (function '0' .. '9' -> 0 | 'a' | 'e' -> 1 | 'b' .. 'z' -> 2 | _ -> 3);
  each [ min_int; -1; 0; 2; 3; 1000; max_int ] (function -1 -> 0 | 0 | 1 -> 1 | 2 -> 2 | 4 -> 3 | 1000 -> 4 | _ -> 5);
  each [ 0.; -0.; 1.5; nan ] (function 0. -> 0 | 1.5 -> 1 | _ -> 2);
  each [ (1l, 1L); (2l, -1L); (3l, 0L) ] (function 1l, _ -> 0 | _, -1L -> 1 | _ -> 2);
  each [ [||]; [| 1. |]; [| 1.; 2. |]; [| 3.; 2. |] ] (function
    | [| x |] | [| 1.; x |] -> x
    | [| x; _ |] when trace "guard" (x < 0.) -> x
    | _ -> -1.);
  each [ Some 1; None ] (fun v ->
      try (function[@warning "-8"] Some n -> n) v with Match_failure (_, line, column) -> line * column)

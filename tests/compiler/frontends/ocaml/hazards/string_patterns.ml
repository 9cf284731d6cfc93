(* Patterns that share a first word, or that differ only in length, padding or the highest bit. *)

let classify = function
  | "" -> 1
  | "a" -> 2
  | "a\000" -> 3
  | "a\000\000\000\000\000\000\006" -> 4
  | "abcdefg" -> 5
  | "abcdefg\000" -> 6
  | "abcdefg\128" -> 7
  | "abcdefgh" | "abcdefghi" -> 8
  | "abcdefghijklmnop" -> 9
  | "\255\255\255\255\255\255\255\255" -> 10
  | "abcdefgh, and then more than sixty-four bytes, which the runtime compares" -> 11
  | other -> -String.length other

let paired = function "x", 0 -> 1 | "x", _ -> 2 | ("y" | "z"), 1 -> 3 | _ -> 4

let () =
  let long = "abcdefgh, and then more than sixty-four bytes, which the runtime compares" in
  let prefixes text = List.init (String.length text + 1) (String.sub text 0) in
  let texts =
    [ long ^ "!"; "a\000\000\000\000\000\000\006\000"; "abcdefg\000\000"; "abcdefg\128";
      "abcdefghijklmnopq"; "abcdefghijklmnoq"; String.make 9 '\255' ]
  in
  List.iter (fun text -> print_int (classify text)) (List.concat_map prefixes texts);
  List.iter (fun pair -> print_int (paired pair)) [ ("x", 0); ("x", 1); ("z", 1); ("z", 0); ("", 1) ]

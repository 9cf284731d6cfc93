open Check

type v = A | B | I of int | F of float | S of string | L of v list | Fs of float array | W of int64

let values =
  [ A; B; I min_int; I max_int; F 0.; F (-0.); F nan; S ""; S "abcdefgh"; L []; L [ A; F nan ];
    L [ A; B; B ]; Fs [||]; Fs [| 2. |]; Fs [| 1.; nan |]; W (-1L); W 1L ]

type left_deep = End | Deeper of left_deep * int

let rec left_deep n tree = if n = 0 then tree else left_deep (n - 1) (Deeper (tree, n))

let run () =
  pairs values (fun a b -> (compare a b, a = b, a <> b, a < b, a <= b, a > b, a >= b));
  pairs [ [| 2 |]; [| 1; 1 |]; [||] ] (fun a b -> (min a b, max a b));
  pairs [ Not_found; Failure "a"; Failure "b"; Exit ] ( = );
  attempt (fun () -> (1, succ) = (1, succ));
  attempt (fun () -> (1, succ) < (2, succ));
  attempt (fun () -> compare (opaque succ) (opaque pred));
  show (compare (left_deep 5000 End) (left_deep 5001 End), stdin = stdin, stdout = stderr);
  each [ "true"; "True" ] bool_of_string;
  each [ 65; 256 ] char_of_int;
  show (read_int ());
  show (read_float_opt ());
  each [ (); (); () ] read_line;
  show (__MODULE__, __LINE__, __FUNCTION__, string_of_format ("%d" ^^ "%s"), 1 |> succ, pred @@ 1);
  prerr_endline "to standard error"

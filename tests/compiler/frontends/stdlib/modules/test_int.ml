open Check

let run () =
  let numbers = [ 0; 1; -1; 7; -13; max_int; min_int ] in
  pairs numbers (fun a b -> (a + b, a - b, a * b, a land b, a lor b, a lxor b, compare a b, Int.min a b));
  pairs numbers (fun a b -> (a / b, a mod b));
  each numbers (fun a -> (a / 4, a mod 4, a / -1, a / 7, -a, abs a, lnot a, float a, Int.to_string a));
  each numbers (fun a -> List.map (fun n -> (a lsl n, a lsr n, a asr n)) [ 0; 1; 31; 62 ]);
  each
    [ "0"; "-0"; "+5"; "1_000"; "_1"; "1_"; ""; "-"; "0x"; "0x_1"; "0XfF"; "0b102"; "-0o17"; " 1"; "1\000";
      "4611686018427387903"; "4611686018427387904"; "-4611686018427387904"; "-4611686018427387905";
      "0x7FFFFFFFFFFFFFFF"; "0x8000000000000000"; "0u9223372036854775807"; "99999999999999999999"; "1e3" ]
    int_of_string

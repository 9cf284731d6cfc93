open Check

let texts =
  [ ""; "\000"; "a"; "a\000"; "\255"; "abcdefg"; "abcdefgh"; "abcdefgh\000"; "abcdefgi"; "bbcdefa";
    String.make 50 'x'; String.make 49 'x' ^ "y" ]

let run () =
  pairs texts (fun (a : string) b ->
      let b = String.sub (b ^ "!") 0 (String.length b) in
      (compare a b, a = b, a <> b, a < b, a <= b, a > b, a >= b));
  each texts (fun s -> String.(length s, hash s, seeded_hash 3 s, uppercase_ascii s, is_valid_utf_8 s));
  show String.(split_on_char ',' "a,,b", trim " \ta\n", concat "-" [ "a"; "b" ], rindex "abab" 'a');
  show String.(get_utf_8_uchar "\xF0\x9F\x90\xAB" 0, get_int32_be "\255bcd" 0, get_uint16_le "ab" 0);
  each [ -1; 2; 3 ] (fun i -> "abc".[i]);
  attempt (fun () -> String.index "abc" 'z');
  attempt (fun () -> String.sub "abc" 2 2)

open Check

let run () =
  each [ -1; 0x41; 0xD7FF; 0xD800; 0x10FFFF ] (fun code ->
      let u = Uchar.of_int code in
      Uchar.(utf_8_byte_length u, utf_16_byte_length u, is_char u, hash u, succ u))

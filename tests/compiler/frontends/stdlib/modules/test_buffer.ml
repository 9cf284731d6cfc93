open Check

let run () =
  let b = Buffer.create 1 in
  for i = 1 to 40 do
    Buffer.add_string b (string_of_int i)
  done;
  Buffer.truncate b 20;
  Buffer.add_utf_8_uchar b (Uchar.of_int 0x1F42B);
  Buffer.add_utf_16be_uchar b (Uchar.of_int 0x1F42B);
  Buffer.add_int16_be b (-2);
  Buffer.add_int32_le b 0x01020304l;
  Buffer.add_int64_be b Int64.min_int;
  Buffer.add_substitute b String.uppercase_ascii "$a ${bc} \\$d";
  Buffer.add_buffer b b;
  show (Buffer.contents b, Buffer.length b, Buffer.sub b 3 4);
  each [ -1; 0; 1000 ] (Buffer.nth b);
  Buffer.reset b;
  show (Buffer.to_bytes b)

open Check

let run () =
  let b = Bytes.init 11 (fun i -> Char.chr (120 + i)) in
  each [ -1; 0; 3; 4; 7; 8; 9; 10; 11 ] (fun i ->
      attempt (fun () -> Bytes.(get_int16_le b i, get_uint16_be b i));
      attempt (fun () -> Bytes.(get_int32_le b i, get_int32_be b i));
      attempt (fun () -> Bytes.(get_int64_le b i, get_int64_be b i));
      Bytes.(get b i, get_int8 b i));
  each [ 3; 4 ] (fun i -> Bytes.set_int64_be b i 0x0102030405060708L);
  each [ 7; 8 ] (fun i -> Bytes.set_int32_le b i (-2l));
  each [ 9; 10 ] (fun i -> Bytes.set_int16_be b i 0x14142);
  Bytes.blit b 0 b 1 5;
  Bytes.fill b 0 2 '!';
  show (b, Bytes.cat b b, Bytes.escaped b, Bytes.is_valid_utf_8 b);
  pairs (List.init 35 Fun.id) (fun count shift ->
      let b = Bytes.init 70 Char.chr in
      Bytes.blit b 17 b shift count;
      Hashtbl.hash b);
  each [ -1; 0; 7; 8; max_int ] (fun n -> Bytes.length (Bytes.create n));
  pairs (List.map Bytes.of_string [ ""; "a"; "b" ]) (fun a b ->
      (a = b, a <> b, a < b, a <= b, a > b, a >= b, Bytes.compare a b, Bytes.equal a b))

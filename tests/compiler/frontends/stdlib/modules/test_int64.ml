open Check

let run () =
  Boxed.exercise (module Int64);
  let open Int64 in
  pairs [ 3L; -1L; min_int; 0L ] (fun a b -> (add a b, mul a b, a < b, compare a b, div a b, rem a b));
  each [ 1.5; -0.; infinity ] (fun x -> (bits_of_float x, float_of_bits (bits_of_float x)));
  each [ -1L; 0x180000001L ] (fun n -> (to_int32 n, of_int32 (to_int32 n), to_nativeint n));
  each [ -1L; min_int ] (fun n -> Printf.sprintf "%Ld %Lu %LX %#Lo %25Li" n n n n n)

open Check

let lengths = [ 0; 1; 55; 56; 63; 64; 65; 119; 120; 127; 128; 129; 256; 257; 70_000 ]
let text n = String.init n (fun i -> Char.chr (i * 7 land 255))

let exercise (module D : Digest.S) =
  each lengths (fun n -> D.to_hex (D.string (text n)));
  show (D.to_hex (D.subbytes (Bytes.of_string (text 300)) 7 200), D.to_hex (D.file "data"));
  each [ 0; 128; 5000; 70_001 ] (fun n ->
      In_channel.with_open_bin "data" (fun input -> D.to_hex (D.channel input n)));
  attempt (fun () -> D.of_hex "zz")

let run () =
  Out_channel.with_open_bin "data" (fun out -> output_string out (text 70_000));
  List.iter exercise
    [ (module Digest.MD5); (module Digest.BLAKE128); (module Digest.BLAKE256); (module Digest.BLAKE512) ]

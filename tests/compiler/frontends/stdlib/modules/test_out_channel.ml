open Check

let contents path = In_channel.with_open_bin path In_channel.input_all

let run () =
  let out = Out_channel.open_bin "data" in
  output_string out "buffered";
  show (contents "data", pos_out out, Out_channel.is_buffered out);
  Out_channel.set_buffered out false;
  output_byte out 0x141;
  output_binary_int out (-2);
  show (contents "data", Out_channel.length out, Out_channel.is_buffered out);
  Out_channel.set_buffered out true;
  Out_channel.seek out 2L;
  output_substring out "0123" 1 2;
  seek_out out 13;
  output_bytes out (Bytes.make 140_000 'y');
  for i = 1 to 70_000 do
    output_byte out i
  done;
  show (Out_channel.pos out);
  close_out out;
  show (Digest.file "data");
  each [ flush; close_out; (fun o -> output_char o 'x'); (fun o -> output_string o "xy") ] (fun f -> f out);
  Out_channel.with_open_gen [ Open_append ] 0 "data" (fun out -> output_string out "!");
  show (String.length (contents "data"));
  attempt (fun () -> open_out_gen [ Open_wronly; Open_creat; Open_excl ] 0o600 "data");
  attempt (fun () -> open_out "missing/file");
  output_string (open_out "dropped") "kept until it is flushed";
  Gc.full_major ();
  Out_channel.flush_all ();
  show (contents "dropped")

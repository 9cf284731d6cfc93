open Check

let run () =
  let long = String.make 150_000 'x' in
  Out_channel.with_open_bin "data" (fun out -> output_string out ("one\r\n\n" ^ long ^ "\nlast"));
  let file = In_channel.open_text "data" in
  show (List.map String.length (In_channel.input_lines file));
  show In_channel.(pos file, length file, input_char file, isatty file, is_binary_mode file);
  each [ 1L; 3L; 150_004L; 150_009L; 200_000L; -1L ] (fun position ->
      In_channel.seek file position;
      let text = In_channel.really_input_string file 3 in
      (text, pos_in file));
  seek_in file 2;
  show (String.length (In_channel.input_all file), in_channel_length file);
  attempt (fun () -> input_line file);
  attempt (fun () -> input_binary_int file);
  In_channel.close file;
  In_channel.close file;
  attempt (fun () -> input_char file);
  attempt (fun () -> input_line file);
  attempt (fun () -> seek_in file 0);
  each [ "missing"; "."; "da\000ta" ] (fun path -> In_channel.with_open_bin path In_channel.input_line)

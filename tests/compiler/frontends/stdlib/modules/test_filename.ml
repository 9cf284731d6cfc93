open Check

let run () =
  each [ ""; "/"; "a/b.tar.gz"; "./.hidden"; "/a b/it's/" ] (fun path ->
      Filename.(basename path, dirname path, extension path, is_implicit path, quote path));
  show (Filename.concat "a" "b", Filename.quote_command "ls" ~stdout:"o" [ "-l" ]);
  let folder = Filename.temp_dir ~temp_dir:"." "d" "" in
  let file = Filename.temp_file ~temp_dir:folder "f" ".txt" in
  show (Sys.file_exists file, Filename.check_suffix file ".txt", Array.length (Sys.readdir folder))

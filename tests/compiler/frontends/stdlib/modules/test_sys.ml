open Check

let run () =
  show Sys.(Array.sub argv 1 (Array.length argv - 1), argv == argv, file_exists executable_name);
  show Sys.(os_type, unix, win32, cygwin, word_size, int_size, big_endian, backend_type, !interactive);
  show Sys.(max_array_length, max_string_length, max_floatarray_length, ocaml_version, time () >= 0.);
  each [ "GREETING"; "NO_SUCH_VARIABLE"; "GREETING\000" ] Sys.getenv;
  Sys.mkdir "folder" 0o755;
  List.iter (fun name -> close_out (open_out ("folder/" ^ name))) [ "a"; "b c" ];
  Sys.rename "folder/a" "folder/z";
  each [ "folder"; "folder/z"; "missing"; "folder\000" ] (fun path ->
      attempt (fun () -> List.sort compare (Array.to_list (Sys.readdir path)));
      attempt (fun () -> Sys.(is_directory path, is_regular_file path));
      attempt (fun () -> Sys.rmdir path);
      Sys.file_exists path);
  each [ "folder/z"; "folder/z" ] Sys.remove;
  attempt (fun () -> Sys.rename "missing" "other");
  attempt (fun () -> Sys.mkdir "folder" 0o755);
  Sys.chdir "folder";
  show (Filename.basename (Sys.getcwd ()));
  each [ "echo from the shell"; "exit 3" ] Sys.command;
  each [ Sys.Signal_ignore; Signal_handle ignore; Signal_default ] (Sys.signal Sys.sigusr1);
  each [ 1000; Sys.sigkill ] (fun number -> Sys.signal number Signal_ignore);
  Sys.enable_runtime_warnings true;
  show (Sys.runtime_warnings_enabled (), Sys.runtime_variant ())

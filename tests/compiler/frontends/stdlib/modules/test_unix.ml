open Check

let clocks () =
  let start = Unix.gettimeofday () in
  Unix.sleepf 0.01;
  Unix.sleep 0;
  show (Unix.gettimeofday () -. start >= 0.009, Float.abs (Unix.time () -. start) < 1000.);
  let times = Unix.times () in
  show (times.tms_utime +. times.tms_stime >= 0., times.tms_cutime);
  each [ 0.; 951782400.5; 2e9 ] (fun t -> Unix.(gmtime t, localtime t, mktime (localtime t)));
  show (Unix.mktime { (Unix.gmtime 0.) with tm_mday = 400 })

let receive fd =
  let data = Bytes.create 80 in
  Bytes.sub_string data 0 (Unix.read fd data 0 80)

let files () =
  let open Unix in
  ignore (umask 0o022);
  mkdir "d" 0o777;
  let fd = openfile "d/a" [ O_RDWR; O_CREAT; O_EXCL ] 0o666 in
  show (write_substring fd "hello world" 0 11);
  show (lseek fd (-5) SEEK_END);
  show (receive fd);
  link "d/a" "d/b";
  symlink "b" "d/c";
  rename "d/a" "d/e";
  ftruncate fd 8;
  utimes "d/b" 1. 2.5;
  each [ stat "d/c"; fstat fd ] (fun s ->
      (s.st_kind, s.st_perm, s.st_nlink, s.st_size, s.st_mtime));
  show ((lstat "d/c").st_kind, readlink "d/c", Filename.basename (realpath "d/c"));
  show (LargeFile.lseek fd 0x1_0000_0000L SEEK_SET, (LargeFile.stat "d/b").st_size);
  let mapped = Bigarray.(array1_of_genarray (map_file fd ~pos:1L char c_layout true [| -1 |])) in
  mapped.{0} <- 'a';
  let channel = in_channel_of_descr (openfile "d/b" [ O_RDONLY ] 0) in
  show (Bigarray.Array1.dim mapped, input_line channel);
  show (fstat (descr_of_in_channel channel)).st_size;
  close_in channel;
  let folder = opendir "d" in
  show (List.sort compare (List.init 5 (fun _ -> readdir folder)));
  attempt (fun () -> readdir folder);
  closedir folder;
  close fd;
  each
    [ (fun () -> close fd); (fun () -> rmdir "d"); (fun () -> mkdir "d" 0);
      (fun () -> access "no\n\"file" [ F_OK ]); (fun () -> chdir "d/b");
      (fun () -> ignore (read fd Bytes.empty 0 1));
      (fun () -> ignore (UnixLabels.write_substring fd ~buf:"a" ~pos:(-1) ~len:1)) ]
    (fun fail -> fail ());
  List.iter unlink [ "d/b"; "d/c"; "d/e" ];
  rmdir "d";
  each [ E2BIG; ENOENT; EOVERFLOW; EUNKNOWNERR 999 ] (fun error ->
      (error_message error, Printexc.to_string (Unix_error (error, "call", ""))))

(* Runs [start] with the writing end of a pipe, and reports on the child that it returns. *)
let child start =
  flush stdout;
  let reader, writer = Unix.pipe ~cloexec:true () in
  let _, status = Unix.waitpid [] (start writer) in
  Unix.close writer;
  show (status, receive reader);
  Unix.close reader

let forked body = child (fun fd -> match Unix.fork () with 0 -> body fd | pid -> pid)

let processes () =
  let open Unix in
  putenv "ADDED" "yes";
  show (getenv "ADDED", Array.mem "ADDED=yes" (environment ()));
  attempt (fun () -> getenv "ABSENT");
  forked (fun fd -> _exit (write_substring fd (string_of_int 123) 0 3));
  forked (fun fd -> dup2 fd stdout; execv "/bin/sh" [| "sh"; "-c"; "echo $ADDED" |]);
  forked (fun _ -> kill (getpid ()) Sys.sigkill; _exit 0);
  forked (fun fd -> dup2 fd stderr; Sys.argv.(0) <- "p"; handle_unix_error rmdir "x"; _exit 0);
  child (fun fd -> create_process "echo" [| "echo"; "a b" |] stdin fd stderr);
  child (fun fd ->
      create_process_env "sh" [| "sh"; "-c"; "echo $A >&2" |] [| "A=1" |] stdin stderr fd);
  attempt (fun () -> open_process_args_in "./absent" [| "absent" |]);
  show (system "echo from the shell; exit 3");
  let output = open_process_in "echo $$" in
  show (int_of_string (input_line output) = process_in_pid output);
  each [ output; output ] close_process_in;
  let input = open_process_out "cat" in
  output_string input "through cat\n";
  show (close_process_out input);
  let ((output, input) as both) = open_process "read a; echo $a$a" in
  output_string input "ab\n";
  flush input;
  show (input_line output);
  attempt (fun () -> close_process_in output);
  show (close_process both);
  let ((output, _, errors) as all) = open_process_full "echo $A; echo e >&2; exit 1" [| "A=2" |] in
  show (input_line output, input_line errors);
  show (close_process_full all);
  attempt wait

let sockets () =
  let open Unix in
  let a, b = socketpair PF_UNIX SOCK_STREAM 0 in
  set_nonblock b;
  attempt (fun () -> receive b);
  show (send_substring a "ping" 1 3 []);
  show (select [ a; b ] [] [] 0. = ([ b ], [], []), recv b (Bytes.create 2) 0 2 [ MSG_PEEK ]);
  shutdown a SHUTDOWN_SEND;
  each [ b; b ] receive;
  setsockopt_float a SO_RCVTIMEO 2.;
  show (getsockopt a SO_ACCEPTCONN, getsockopt_int a SO_TYPE, getsockopt_float a SO_RCVTIMEO);
  show (getsockopt_optint a SO_LINGER, getsockopt_error a, getsockname a);
  each [ inet_addr_any; inet_addr_loopback; inet6_addr_any; inet6_addr_loopback ] (fun address ->
      (string_of_inet_addr address, domain_of_sockaddr (ADDR_INET (address, 0))))

let run () = List.iter (fun part -> part ()) [ clocks; files; processes; sockets ]

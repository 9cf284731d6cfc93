(* The Unix module for Linux, over the C stubs in libunixnat.a.

   Whatever the top level reaches is linked into every program that reads a clock, so the top level
   only registers the exception and its printer. The stubs depend on the order of constructors and
   fields. *)

type error =
  | E2BIG | EACCES | EAGAIN | EBADF | EBUSY | ECHILD | EDEADLK | EDOM | EEXIST | EFAULT | EFBIG
  | EINTR | EINVAL | EIO | EISDIR | EMFILE | EMLINK | ENAMETOOLONG | ENFILE | ENODEV | ENOENT
  | ENOEXEC | ENOLCK | ENOMEM | ENOSPC | ENOSYS | ENOTDIR | ENOTEMPTY | ENOTTY | ENXIO | EPERM
  | EPIPE | ERANGE | EROFS | ESPIPE | ESRCH | EXDEV | EWOULDBLOCK | EINPROGRESS | EALREADY
  | ENOTSOCK | EDESTADDRREQ | EMSGSIZE | EPROTOTYPE | ENOPROTOOPT | EPROTONOSUPPORT
  | ESOCKTNOSUPPORT | EOPNOTSUPP | EPFNOSUPPORT | EAFNOSUPPORT | EADDRINUSE | EADDRNOTAVAIL
  | ENETDOWN | ENETUNREACH | ENETRESET | ECONNABORTED | ECONNRESET | ENOBUFS | EISCONN | ENOTCONN
  | ESHUTDOWN | ETOOMANYREFS | ETIMEDOUT | ECONNREFUSED | EHOSTDOWN | EHOSTUNREACH | ELOOP
  | EOVERFLOW | EUNKNOWNERR of int

exception Unix_error of error * string * string

(* One string compiles faster than a match with a case for each constructor. *)
let error_names =
  "E2BIG EACCES EAGAIN EBADF EBUSY ECHILD EDEADLK EDOM EEXIST EFAULT EFBIG \
   EINTR EINVAL EIO EISDIR EMFILE EMLINK ENAMETOOLONG ENFILE ENODEV ENOENT \
   ENOEXEC ENOLCK ENOMEM ENOSPC ENOSYS ENOTDIR ENOTEMPTY ENOTTY ENXIO EPERM \
   EPIPE ERANGE EROFS ESPIPE ESRCH EXDEV EWOULDBLOCK EINPROGRESS EALREADY \
   ENOTSOCK EDESTADDRREQ EMSGSIZE EPROTOTYPE ENOPROTOOPT EPROTONOSUPPORT \
   ESOCKTNOSUPPORT EOPNOTSUPP EPFNOSUPPORT EAFNOSUPPORT EADDRINUSE EADDRNOTAVAIL \
   ENETDOWN ENETUNREACH ENETRESET ECONNABORTED ECONNRESET ENOBUFS EISCONN ENOTCONN \
   ESHUTDOWN ETOOMANYREFS ETIMEDOUT ECONNREFUSED EHOSTDOWN EHOSTUNREACH ELOOP \
   EOVERFLOW "

let error_name = function
  | EUNKNOWNERR code -> "EUNKNOWNERR " ^ string_of_int code
  | constant ->
      let rec word skip start =
        let stop = String.index_from error_names start ' ' in
        if skip = 0 then String.sub error_names start (stop - start) else word (skip - 1) (stop + 1)
      in
      word (Obj.magic constant : int) 0

external register : string -> extension_constructor -> unit = "caml_register_named_value"

let () =
  register "Unix.Unix_error" [%extension_constructor Unix_error];
  Printexc.register_printer (function
    | Unix_error (error, call, argument) ->
        Some
          ("Unix.Unix_error(Unix." ^ error_name error ^ ", \"" ^ String.escaped call ^ "\", \""
         ^ String.escaped argument ^ "\")")
    | _ -> None)

external error_message : error -> string = "caml_unix_error_message"

let handle_unix_error f x =
  try f x
  with Unix_error (error, call, argument) ->
    let subject = if argument = "" then "" else " on \"" ^ argument ^ "\"" in
    prerr_endline
      (Sys.argv.(0) ^ ": \"" ^ call ^ "\" failed" ^ subject ^ ": " ^ error_message error);
    exit 2

(* Environment *)

external environment : unit -> string array = "caml_unix_environment"
external unsafe_environment : unit -> string array = "caml_unix_environment_unsafe"
external getenv : string -> string = "caml_sys_getenv"
external unsafe_getenv : string -> string = "caml_sys_unsafe_getenv"
external putenv : string -> string -> unit = "caml_unix_putenv"

(* Descriptors *)

type file_descr = int
type file_perm = int

type open_flag =
  | O_RDONLY | O_WRONLY | O_RDWR | O_NONBLOCK | O_APPEND | O_CREAT | O_TRUNC | O_EXCL | O_NOCTTY
  | O_DSYNC | O_SYNC | O_RSYNC | O_SHARE_DELETE | O_CLOEXEC | O_KEEPEXEC

type seek_command = SEEK_SET | SEEK_CUR | SEEK_END
type lock_command = F_ULOCK | F_LOCK | F_TLOCK | F_TEST | F_RLOCK | F_TRLOCK

let stdin = 0
let stdout = 1
let stderr = 2

external openfile : string -> open_flag list -> file_perm -> file_descr = "caml_unix_open"
external close : file_descr -> unit = "caml_unix_close"
external fsync : file_descr -> unit = "caml_unix_fsync"
external lseek : file_descr -> int -> seek_command -> int = "caml_unix_lseek"
external ftruncate : file_descr -> int -> unit = "caml_unix_ftruncate"
external lockf : file_descr -> lock_command -> int -> unit = "caml_unix_lockf"
external isatty : file_descr -> bool = "caml_unix_isatty"
external dup : ?cloexec:bool -> file_descr -> file_descr = "caml_unix_dup"
external dup2 : ?cloexec:bool -> file_descr -> file_descr -> unit = "caml_unix_dup2"
external pipe : ?cloexec:bool -> unit -> file_descr * file_descr = "caml_unix_pipe"
external set_nonblock : file_descr -> unit = "caml_unix_set_nonblock"
external clear_nonblock : file_descr -> unit = "caml_unix_clear_nonblock"
external set_close_on_exec : file_descr -> unit = "caml_unix_set_close_on_exec"
external clear_close_on_exec : file_descr -> unit = "caml_unix_clear_close_on_exec"
external in_channel_of_descr : file_descr -> in_channel = "caml_unix_inchannel_of_filedescr"
external out_channel_of_descr : file_descr -> out_channel = "caml_unix_outchannel_of_filedescr"
external descr_of_in_channel : in_channel -> file_descr = "caml_channel_descriptor"
external descr_of_out_channel : out_channel -> file_descr = "caml_channel_descriptor"

external select :
  file_descr list -> file_descr list -> file_descr list -> float ->
  file_descr list * file_descr list * file_descr list = "caml_unix_select"

(* Reading and writing. The stubs check no bounds. *)

type 'a buffer = ('a, Bigarray.int8_unsigned_elt, Bigarray.c_layout) Bigarray.Array1.t

external read : file_descr -> bytes -> int -> int -> int = "caml_unix_read"
external write : file_descr -> bytes -> int -> int -> int = "caml_unix_write"
external single_write : file_descr -> bytes -> int -> int -> int = "caml_unix_single_write"
external read_buffer : file_descr -> _ buffer -> int -> int -> int = "caml_unix_read_bigarray"

external write_buffer : file_descr -> _ buffer -> int -> int -> single:bool -> int
  = "caml_unix_write_bigarray"

let check_range name size start count =
  if start < 0 || count < 0 || count > size - start then invalid_arg name

let read fd data start count =
  check_range "Unix.read" (Bytes.length data) start count;
  read fd data start count

let write fd data start count =
  check_range "Unix.write" (Bytes.length data) start count;
  write fd data start count

let single_write fd data start count =
  check_range "Unix.single_write" (Bytes.length data) start count;
  single_write fd data start count

let write_substring fd text start count = write fd (Bytes.unsafe_of_string text) start count

let single_write_substring fd text start count =
  single_write fd (Bytes.unsafe_of_string text) start count

let read_bigarray fd data start count =
  check_range "Unix.read_bigarray" (Bigarray.Array1.dim data) start count;
  read_buffer fd data start count

let write_bigarray fd data start count =
  check_range "Unix.write_bigarray" (Bigarray.Array1.dim data) start count;
  write_buffer fd data start count ~single:false

let single_write_bigarray fd data start count =
  check_range "Unix.single_write_bigarray" (Bigarray.Array1.dim data) start count;
  write_buffer fd data start count ~single:true

external map_file :
  file_descr -> ('a, 'b) Bigarray.kind -> 'c Bigarray.layout -> bool -> int array -> int64 ->
  ('a, 'b, 'c) Bigarray.Genarray.t = "caml_unix_map_file_bytecode" "caml_unix_map_file"

let map_file fd ?(pos = 0L) kind layout shared sizes = map_file fd kind layout shared sizes pos

(* Files and folders *)

type file_kind = S_REG | S_DIR | S_CHR | S_BLK | S_LNK | S_FIFO | S_SOCK
type access_permission = R_OK | W_OK | X_OK | F_OK
type dir_handle

type stats = {
  st_dev : int; st_ino : int; st_kind : file_kind; st_perm : file_perm; st_nlink : int;
  st_uid : int; st_gid : int; st_rdev : int; st_size : int;
  st_atime : float; st_mtime : float; st_ctime : float }

module LargeFile = struct
  type stats = {
    st_dev : int; st_ino : int; st_kind : file_kind; st_perm : file_perm; st_nlink : int;
    st_uid : int; st_gid : int; st_rdev : int; st_size : int64;
    st_atime : float; st_mtime : float; st_ctime : float }

  external lseek : file_descr -> int64 -> seek_command -> int64 = "caml_unix_lseek_64"
  external truncate : string -> int64 -> unit = "caml_unix_truncate_64"
  external ftruncate : file_descr -> int64 -> unit = "caml_unix_ftruncate_64"
  external stat : string -> stats = "caml_unix_stat_64"
  external lstat : string -> stats = "caml_unix_lstat_64"
  external fstat : file_descr -> stats = "caml_unix_fstat_64"
end

external stat : string -> stats = "caml_unix_stat"
external lstat : string -> stats = "caml_unix_lstat"
external fstat : file_descr -> stats = "caml_unix_fstat"
external truncate : string -> int -> unit = "caml_unix_truncate"
external utimes : string -> float -> float -> unit = "caml_unix_utimes"
external unlink : string -> unit = "caml_unix_unlink"
external rename : string -> string -> unit = "caml_unix_rename"
external link : ?follow:bool -> string -> string -> unit = "caml_unix_link"
external symlink : ?to_dir:bool -> string -> string -> unit = "caml_unix_symlink"
external has_symlink : unit -> bool = "caml_unix_has_symlink"
external readlink : string -> string = "caml_unix_readlink"
external realpath : string -> string = "caml_unix_realpath"
external mkfifo : string -> file_perm -> unit = "caml_unix_mkfifo"
external chmod : string -> file_perm -> unit = "caml_unix_chmod"
external fchmod : file_descr -> file_perm -> unit = "caml_unix_fchmod"
external chown : string -> int -> int -> unit = "caml_unix_chown"
external fchown : file_descr -> int -> int -> unit = "caml_unix_fchown"
external umask : file_perm -> file_perm = "caml_unix_umask"
external access : string -> access_permission list -> unit = "caml_unix_access"
external mkdir : string -> file_perm -> unit = "caml_unix_mkdir"
external rmdir : string -> unit = "caml_unix_rmdir"
external chdir : string -> unit = "caml_unix_chdir"
external getcwd : unit -> string = "caml_unix_getcwd"
external chroot : string -> unit = "caml_unix_chroot"
external opendir : string -> dir_handle = "caml_unix_opendir"
external readdir : dir_handle -> string = "caml_unix_readdir"
external rewinddir : dir_handle -> unit = "caml_unix_rewinddir"
external closedir : dir_handle -> unit = "caml_unix_closedir"

(* Processes *)

type process_status = WEXITED of int | WSIGNALED of int | WSTOPPED of int
type wait_flag = WNOHANG | WUNTRACED

external execv : string -> string array -> 'a = "caml_unix_execv"
external execve : string -> string array -> string array -> 'a = "caml_unix_execve"
external execvp : string -> string array -> 'a = "caml_unix_execvp"
external execvpe : string -> string array -> string array -> 'a = "caml_unix_execvpe"
external fork : unit -> int = "caml_unix_fork"
external wait : unit -> int * process_status = "caml_unix_wait"
external waitpid : wait_flag list -> int -> int * process_status = "caml_unix_waitpid"
external _exit : int -> 'a = "caml_unix_exit"
external getpid : unit -> int = "caml_unix_getpid"
external getppid : unit -> int = "caml_unix_getppid"
external nice : int -> int = "caml_unix_nice"
external setsid : unit -> int = "caml_unix_setsid"

external spawn :
  string -> string array -> string array option -> search_path:bool -> file_descr array -> int
  = "caml_unix_spawn"

let rec uninterrupted f x = try f x with Unix_error (EINTR, _, _) -> uninterrupted f x
let status_of pid = snd (uninterrupted (waitpid []) pid)
let close_all fds = List.iter (fun fd -> try close fd with Unix_error _ -> ()) fds
let shell = "/bin/sh"
let shell_args command = [| shell; "-c"; command |]

let system command =
  status_of (spawn shell (shell_args command) None ~search_path:false [| stdin; stdout; stderr |])

(* The stub redirects 0, 1 and 2 in turn and closes each source, so a standard descriptor that
   changes place must first be copied out of that range. *)
let launch program args env input output errors =
  let copies = ref [] in
  let rec lift fd =
    if fd > stderr then fd
    else begin
      copies := dup ~cloexec:true fd :: !copies;
      lift (List.hd !copies)
    end
  in
  Fun.protect ~finally:(fun () -> close_all !copies) @@ fun () ->
  [| input; output; errors |]
  |> Array.mapi (fun place fd -> if fd = place then fd else lift fd)
  |> spawn program args env ~search_path:true

let create_process program args input output errors = launch program args None input output errors

let create_process_env program args env input output errors =
  launch program args (Some env) input output errors

(* A child is known by the very channels that were returned for it. *)
type ends = { output : in_channel option; input : out_channel option; errors : in_channel option }

let children : (ends * int) list ref = ref []

let ends ?output ?input ?errors () = { output; input; errors }

let same_ends a b =
  Option.equal ( == ) a.output b.output
  && Option.equal ( == ) a.input b.input
  && Option.equal ( == ) a.errors b.errors

(* Starts a child with a pipe on each of the standard descriptors in [piped]. *)
let open_child piped program args env =
  let ours = ref [] and theirs = ref [] in
  let connect wrap place =
    if not (List.mem place piped) then (None, place)
    else
      let reader, writer = pipe ~cloexec:true () in
      let near, far = if place = stdin then (writer, reader) else (reader, writer) in
      ours := near :: !ours;
      theirs := far :: !theirs;
      (Some (wrap near), far)
  in
  Fun.protect ~finally:(fun () -> close_all !theirs) @@ fun () ->
  try
    let output, child_output = connect in_channel_of_descr stdout in
    let input, child_input = connect out_channel_of_descr stdin in
    let errors, child_errors = connect in_channel_of_descr stderr in
    let pid = launch program args env child_input child_output child_errors in
    let ends = { output; input; errors } in
    children := (ends, pid) :: !children;
    ends
  with failure ->
    close_all !ours;
    raise failure

let child_pid call ends =
  match List.find_opt (fun (known, _) -> same_ends known ends) !children with
  | Some (_, pid) -> pid
  | None -> raise (Unix_error (EBADF, call, ""))

let close_child call ends =
  let pid = child_pid call ends in
  children := List.filter (fun (known, _) -> not (same_ends known ends)) !children;
  Option.iter close_in ends.output;
  (* The last flush fails if the child has already gone; its status is still wanted. *)
  (try Option.iter close_out ends.input with Sys_error _ -> ());
  Option.iter close_in ends.errors;
  status_of pid

let open_process_args_in program args = Option.get (open_child [ stdout ] program args None).output
let open_process_args_out program args = Option.get (open_child [ stdin ] program args None).input

let open_process_args program args =
  let child = open_child [ stdin; stdout ] program args None in
  (Option.get child.output, Option.get child.input)

let open_process_args_full program args env =
  let child = open_child [ stdin; stdout; stderr ] program args (Some env) in
  (Option.get child.output, Option.get child.input, Option.get child.errors)

let open_process_in command = open_process_args_in shell (shell_args command)
let open_process_out command = open_process_args_out shell (shell_args command)
let open_process command = open_process_args shell (shell_args command)
let open_process_full command env = open_process_args_full shell (shell_args command) env
let process_in_pid output = child_pid "process_in_pid" (ends ~output ())
let process_out_pid input = child_pid "process_out_pid" (ends ~input ())
let process_pid (output, input) = child_pid "process_pid" (ends ~output ~input ())

let process_full_pid (output, input, errors) =
  child_pid "process_full_pid" (ends ~output ~input ~errors ())

let close_process_in output = close_child "close_process_in" (ends ~output ())
let close_process_out input = close_child "close_process_out" (ends ~input ())
let close_process (output, input) = close_child "close_process" (ends ~output ~input ())

let close_process_full (output, input, errors) =
  close_child "close_process_full" (ends ~output ~input ~errors ())

(* Signals *)

type sigprocmask_command = SIG_SETMASK | SIG_BLOCK | SIG_UNBLOCK

external kill : int -> int -> unit = "caml_unix_kill"
external sigprocmask : sigprocmask_command -> int list -> int list = "caml_unix_sigprocmask"
external sigpending : unit -> int list = "caml_unix_sigpending"
external sigsuspend : int list -> unit = "caml_unix_sigsuspend"

let pause () = sigsuspend (sigprocmask SIG_BLOCK [])

(* Time *)

type process_times = {
  tms_utime : float; tms_stime : float; tms_cutime : float; tms_cstime : float }

type tm = {
  tm_sec : int; tm_min : int; tm_hour : int; tm_mday : int; tm_mon : int; tm_year : int;
  tm_wday : int; tm_yday : int; tm_isdst : bool }

type interval_timer = ITIMER_REAL | ITIMER_VIRTUAL | ITIMER_PROF
type interval_timer_status = { it_interval : float; it_value : float }

external time : unit -> (float[@unboxed]) = "caml_unix_time" "caml_unix_time_unboxed" [@@noalloc]

external gettimeofday : unit -> (float[@unboxed])
  = "caml_unix_gettimeofday" "caml_unix_gettimeofday_unboxed" [@@noalloc]

external times : unit -> process_times = "caml_unix_times"
external gmtime : float -> tm = "caml_unix_gmtime"
external localtime : float -> tm = "caml_unix_localtime"
external mktime : tm -> float * tm = "caml_unix_mktime"
external alarm : int -> int = "caml_unix_alarm"
external sleepf : float -> unit = "caml_unix_sleep"
external getitimer : interval_timer -> interval_timer_status = "caml_unix_getitimer"

external setitimer : interval_timer -> interval_timer_status -> interval_timer_status
  = "caml_unix_setitimer"

let sleep seconds = sleepf (float_of_int seconds)

(* Users and groups *)

type passwd_entry = {
  pw_name : string; pw_passwd : string; pw_uid : int; pw_gid : int; pw_gecos : string;
  pw_dir : string; pw_shell : string }

type group_entry = { gr_name : string; gr_passwd : string; gr_gid : int; gr_mem : string array }

external getuid : unit -> int = "caml_unix_getuid"
external geteuid : unit -> int = "caml_unix_geteuid"
external setuid : int -> unit = "caml_unix_setuid"
external getgid : unit -> int = "caml_unix_getgid"
external getegid : unit -> int = "caml_unix_getegid"
external setgid : int -> unit = "caml_unix_setgid"
external getgroups : unit -> int array = "caml_unix_getgroups"
external setgroups : int array -> unit = "caml_unix_setgroups"
external initgroups : string -> int -> unit = "caml_unix_initgroups"
external getlogin : unit -> string = "caml_unix_getlogin"
external getpwnam : string -> passwd_entry = "caml_unix_getpwnam"
external getpwuid : int -> passwd_entry = "caml_unix_getpwuid"
external getgrnam : string -> group_entry = "caml_unix_getgrnam"
external getgrgid : int -> group_entry = "caml_unix_getgrgid"

(* Addresses. The stubs hold one as its 4 or 16 bytes in network order. *)

type inet_addr = string
type socket_domain = PF_UNIX | PF_INET | PF_INET6
type sockaddr = ADDR_UNIX of string | ADDR_INET of inet_addr * int

external inet_addr_of_string : string -> inet_addr = "caml_unix_inet_addr_of_string"
external string_of_inet_addr : inet_addr -> string = "caml_unix_string_of_inet_addr"

let inet_addr_any = "\000\000\000\000"
let inet_addr_loopback = "\127\000\000\001"
let inet6_addr_any = "\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000"
let inet6_addr_loopback = "\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\001"
let is_inet6_addr address = String.length address = 16

let domain_of_sockaddr = function
  | ADDR_UNIX _ -> PF_UNIX
  | ADDR_INET (address, _) -> if is_inet6_addr address then PF_INET6 else PF_INET

(* Sockets *)

type socket_type = SOCK_STREAM | SOCK_DGRAM | SOCK_RAW | SOCK_SEQPACKET
type shutdown_command = SHUTDOWN_RECEIVE | SHUTDOWN_SEND | SHUTDOWN_ALL
type msg_flag = MSG_OOB | MSG_DONTROUTE | MSG_PEEK

external socket : ?cloexec:bool -> socket_domain -> socket_type -> int -> file_descr
  = "caml_unix_socket"

external socketpair :
  ?cloexec:bool -> socket_domain -> socket_type -> int -> file_descr * file_descr
  = "caml_unix_socketpair"

external accept : ?cloexec:bool -> file_descr -> file_descr * sockaddr = "caml_unix_accept"
external bind : file_descr -> sockaddr -> unit = "caml_unix_bind"
external connect : file_descr -> sockaddr -> unit = "caml_unix_connect"
external listen : file_descr -> int -> unit = "caml_unix_listen"
external shutdown : file_descr -> shutdown_command -> unit = "caml_unix_shutdown"
external getsockname : file_descr -> sockaddr = "caml_unix_getsockname"
external getpeername : file_descr -> sockaddr = "caml_unix_getpeername"
external recv : file_descr -> bytes -> int -> int -> msg_flag list -> int = "caml_unix_recv"
external send : file_descr -> bytes -> int -> int -> msg_flag list -> int = "caml_unix_send"

external recvfrom : file_descr -> bytes -> int -> int -> msg_flag list -> int * sockaddr
  = "caml_unix_recvfrom"

external sendto : file_descr -> bytes -> int -> int -> msg_flag list -> sockaddr -> int
  = "caml_unix_sendto" "caml_unix_sendto_native"

let recv fd data start count flags =
  check_range "Unix.recv" (Bytes.length data) start count;
  recv fd data start count flags

let recvfrom fd data start count flags =
  check_range "Unix.recvfrom" (Bytes.length data) start count;
  recvfrom fd data start count flags

let send fd data start count flags =
  check_range "Unix.send" (Bytes.length data) start count;
  send fd data start count flags

let sendto fd data start count flags address =
  check_range "Unix.sendto" (Bytes.length data) start count;
  sendto fd data start count flags address

let send_substring fd text start count flags =
  send fd (Bytes.unsafe_of_string text) start count flags

let sendto_substring fd text start count flags address =
  sendto fd (Bytes.unsafe_of_string text) start count flags address

type socket_bool_option =
  | SO_DEBUG | SO_BROADCAST | SO_REUSEADDR | SO_KEEPALIVE | SO_DONTROUTE | SO_OOBINLINE
  | SO_ACCEPTCONN | TCP_NODELAY | IPV6_ONLY | SO_REUSEPORT

type socket_int_option = SO_SNDBUF | SO_RCVBUF | SO_ERROR | SO_TYPE | SO_RCVLOWAT | SO_SNDLOWAT
type socket_optint_option = SO_LINGER
type socket_float_option = SO_RCVTIMEO | SO_SNDTIMEO

(* Tells the stubs which table an option indexes and what type its value has. *)
type (_, _) option_table =
  | Flags : (socket_bool_option, bool) option_table
  | Numbers : (socket_int_option, int) option_table
  | Lingering : (socket_optint_option, int option) option_table
  | Timeouts : (socket_float_option, float) option_table
  | Pending_error : (unit, error option) option_table

external get_option : ('o, 'v) option_table -> file_descr -> 'o -> 'v = "caml_unix_getsockopt"

external set_option : ('o, 'v) option_table -> file_descr -> 'o -> 'v -> unit
  = "caml_unix_setsockopt"

let getsockopt fd option = get_option Flags fd option
let setsockopt fd option value = set_option Flags fd option value
let getsockopt_int fd option = get_option Numbers fd option
let setsockopt_int fd option value = set_option Numbers fd option value
let getsockopt_optint fd option = get_option Lingering fd option
let setsockopt_optint fd option value = set_option Lingering fd option value
let getsockopt_float fd option = get_option Timeouts fd option
let setsockopt_float fd option value = set_option Timeouts fd option value
let getsockopt_error fd = get_option Pending_error fd ()
let stream_socket address = socket ~cloexec:true (domain_of_sockaddr address) SOCK_STREAM 0

let open_connection address =
  let fd = stream_socket address in
  match connect fd address with
  | () -> (in_channel_of_descr fd, out_channel_of_descr fd)
  | exception failure ->
      close fd;
      raise failure

let shutdown_connection channel = shutdown (descr_of_in_channel channel) SHUTDOWN_SEND

let establish_server serve address =
  let listener = stream_socket address in
  setsockopt listener SO_REUSEADDR true;
  bind listener address;
  listen listener 5;
  while true do
    let client, _ = uninterrupted (accept ~cloexec:true) listener in
    let child = fork () in
    if child = 0 then begin
      (* A grandchild serves, so that init reaps it and the loop need not wait for it. *)
      if fork () <> 0 then _exit 0;
      close listener;
      serve (in_channel_of_descr client) (out_channel_of_descr client);
      exit 0
    end;
    close client;
    ignore (status_of child)
  done

(* Hosts, protocols and services *)

type host_entry = {
  h_name : string; h_aliases : string array; h_addrtype : socket_domain;
  h_addr_list : inet_addr array }

type protocol_entry = { p_name : string; p_aliases : string array; p_proto : int }
type service_entry = { s_name : string; s_aliases : string array; s_port : int; s_proto : string }

type addr_info = {
  ai_family : socket_domain; ai_socktype : socket_type; ai_protocol : int; ai_addr : sockaddr;
  ai_canonname : string }

type getaddrinfo_option =
  | AI_FAMILY of socket_domain | AI_SOCKTYPE of socket_type | AI_PROTOCOL of int
  | AI_NUMERICHOST | AI_CANONNAME | AI_PASSIVE

type name_info = { ni_hostname : string; ni_service : string }
type getnameinfo_option = NI_NOFQDN | NI_NUMERICHOST | NI_NAMEREQD | NI_NUMERICSERV | NI_DGRAM

external gethostname : unit -> string = "caml_unix_gethostname"
external gethostbyname : string -> host_entry = "caml_unix_gethostbyname"
external gethostbyaddr : inet_addr -> host_entry = "caml_unix_gethostbyaddr"
external getprotobyname : string -> protocol_entry = "caml_unix_getprotobyname"
external getprotobynumber : int -> protocol_entry = "caml_unix_getprotobynumber"
external getservbyname : string -> string -> service_entry = "caml_unix_getservbyname"
external getservbyport : int -> string -> service_entry = "caml_unix_getservbyport"
external getnameinfo : sockaddr -> getnameinfo_option list -> name_info = "caml_unix_getnameinfo"

external addresses_last_first : string -> string -> getaddrinfo_option list -> addr_info list
  = "caml_unix_getaddrinfo"

let getaddrinfo host service options = List.rev (addresses_last_first host service options)

(* Terminals *)

type terminal_io = {
  mutable c_ignbrk : bool; mutable c_brkint : bool; mutable c_ignpar : bool;
  mutable c_parmrk : bool; mutable c_inpck : bool; mutable c_istrip : bool; mutable c_inlcr : bool;
  mutable c_igncr : bool; mutable c_icrnl : bool; mutable c_ixon : bool; mutable c_ixoff : bool;
  mutable c_opost : bool; mutable c_obaud : int; mutable c_ibaud : int; mutable c_csize : int;
  mutable c_cstopb : int; mutable c_cread : bool; mutable c_parenb : bool; mutable c_parodd : bool;
  mutable c_hupcl : bool; mutable c_clocal : bool; mutable c_isig : bool; mutable c_icanon : bool;
  mutable c_noflsh : bool; mutable c_echo : bool; mutable c_echoe : bool; mutable c_echok : bool;
  mutable c_echonl : bool; mutable c_vintr : char; mutable c_vquit : char; mutable c_verase : char;
  mutable c_vkill : char; mutable c_veof : char; mutable c_veol : char; mutable c_vmin : int;
  mutable c_vtime : int; mutable c_vstart : char; mutable c_vstop : char }

type setattr_when = TCSANOW | TCSADRAIN | TCSAFLUSH
type flush_queue = TCIFLUSH | TCOFLUSH | TCIOFLUSH
type flow_action = TCOOFF | TCOON | TCIOFF | TCION

external tcgetattr : file_descr -> terminal_io = "caml_unix_tcgetattr"
external tcsetattr : file_descr -> setattr_when -> terminal_io -> unit = "caml_unix_tcsetattr"
external tcsendbreak : file_descr -> int -> unit = "caml_unix_tcsendbreak"
external tcdrain : file_descr -> unit = "caml_unix_tcdrain"
external tcflush : file_descr -> flush_queue -> unit = "caml_unix_tcflush"
external tcflow : file_descr -> flow_action -> unit = "caml_unix_tcflow"

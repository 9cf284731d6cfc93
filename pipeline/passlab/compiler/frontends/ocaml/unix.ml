(* The part of Unix that programs may use: its clocks. Programs are typed against the real
   interface, and its fields are matched with these by name. *)

type process_times = { tms_utime : float; tms_stime : float; tms_cutime : float; tms_cstime : float }
type tm

external gettimeofday : unit -> (float[@unboxed]) = "unused" "caml_unix_gettimeofday_unboxed"
[@@noalloc]

external time : unit -> (float[@unboxed]) = "unused" "caml_unix_time_unboxed" [@@noalloc]
external times : unit -> process_times = "caml_unix_times"
external sleepf : float -> unit = "caml_unix_sleep"
external gmtime : float -> tm = "caml_unix_gmtime"
external localtime : float -> tm = "caml_unix_localtime"
external mktime : tm -> float * tm = "caml_unix_mktime"

let gettimeofday () = gettimeofday ()
let time () = time ()
let times () = times ()
let sleepf seconds = sleepf seconds
let sleep seconds = sleepf (float_of_int seconds)
let gmtime seconds = gmtime seconds
let localtime seconds = localtime seconds
let mktime tm = mktime tm

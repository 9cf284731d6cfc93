open Check

let run () =
  let start = Unix.gettimeofday () in
  Unix.sleepf 0.01;
  Unix.sleep 0;
  show (Unix.gettimeofday () -. start >= 0.009, Float.abs (Unix.time () -. start) < 1000.);
  let times = Unix.times () in
  show (times.tms_utime +. times.tms_stime >= 0., times.tms_cutime);
  each [ 0.; 951782400.5; 2e9 ] (fun t -> Unix.(gmtime t, localtime t, mktime (localtime t)));
  show (Unix.mktime { (Unix.gmtime 0.) with tm_mday = 400 })

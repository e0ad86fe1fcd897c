(* Stays in OCaml, in C that is called directly, or in C that is called through the runtime. *)
let[@inline never] inner place =
  let total = ref 0. in
  if place = "sleep" then Unix.sleep 1000;
  for i = 1 to 100_000 do
    total := !total +. if place = "math" then Float.cbrt (float i) else 1.
  done;
  truncate !total

let[@inline never] outer place = inner place + 1

let () =
  print_endline "ready";
  while outer Sys.argv.(1) > 0 do () done

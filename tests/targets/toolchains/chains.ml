(* Stays in OCaml, on a second fiber, or in C that is called directly or through the runtime. *)
let[@inline never] inner place =
  let total = ref 0. in
  if place = "sleep" then Unix.sleep 1000;
  for i = 1 to 100_000 do
    total := !total +. if place = "math" then Float.cbrt (float i) else 1.
  done;
  truncate !total

let[@inline never] outer place = inner place + 1

let stay place = while outer place > 0 do () done

let () =
  print_endline "ready";
  match Sys.argv.(1) with
  | "fiber" -> Effect.Deep.try_with stay "pure" { effc = (fun _ -> None) }
  | place -> stay place

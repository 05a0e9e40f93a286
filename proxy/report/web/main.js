// Starts the parts, and hands them each update.
import { readAddress } from "./address.js";
import { Choice } from "./choice.js";
import { showClients } from "./clients.js";
import { startControls } from "./controls.js";
import { showDiagnoses } from "./diagnoses.js";
import { byId } from "./dom.js";
import { followProxy, isServed } from "./live.js";
import { startPointer } from "./pointer.js";
import { loadRun, run } from "./run.js";
import { startTheme } from "./theme.js";
import { showLoss, showVerdict } from "./verdict.js";

const choice = new Choice();

function showRun() {
  showDiagnoses((diagnosis) => choice.jumpToSubject(diagnosis));
  showVerdict(
    (finding) => choice.jumpToSubject(finding),
    (id) => choice.jumpToFault(id),
  );
  showClients();
}

/** @param {string[]} sections */
function takeUpdate(sections) {
  const began = run.start_ms;
  loadRun(sections);
  showRun();
  // Another proxy has taken the port, and its numbers mean other things.
  if (run.start_ms !== began) choice.open(new URLSearchParams());
  else choice.refresh();
}

startTheme(() => choice.refresh());
startPointer(choice);
startControls(choice);
showRun();
choice.open(readAddress());
addEventListener("hashchange", () => choice.open(readAddress()));
byId("live").hidden = !isServed;
if (isServed) void followProxy(takeUpdate, showLoss);

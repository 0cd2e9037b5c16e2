// Where a page starts. The build joins all these files into one script, this one last, and drops
// their imports: so names at the top level must differ from file to file.
import { Data } from "./data.js";
import { openDifference } from "./difference.js";
import { el, fill } from "./dom.js";
import { openReport } from "./profile_page.js";

try {
    const open = document.body.dataset.kind === "difference" ? openDifference : openReport;
    open(await Data.unpack());
} catch (error) {
    const remedy = "The file may be damaged, or the browser too old.";
    fill(document.body, el("p", "nothing", `This page cannot be shown (${error}). ${remedy}`));
    throw error;
}

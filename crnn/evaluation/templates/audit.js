const download = document.getElementById("download");
let unsaved = false;

function corrections() {
  return [...document.querySelectorAll("article:has(:checked)")].map(
    (row) => `${row.dataset.id}\t${row.querySelector("[type=text]").value}\n`,
  );
}

function showCount() {
  const count = corrections().length;
  document.getElementById("count").textContent = count;
  download.disabled = count === 0;
}

document.addEventListener("input", ({ target }) => {
  if (target.type === "text") {
    target.closest("article").querySelector("[type=checkbox]").checked = true;
  }
  unsaved = true;
  showCount();
});

download.addEventListener("click", () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([download.dataset.earlier, ...corrections()]));
  link.download = "corrections.tsv";
  link.click();
  unsaved = false;
});

// Browsers restore the form after a reload.
addEventListener("pageshow", showCount);
addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});

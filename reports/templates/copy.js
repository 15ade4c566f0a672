// The Copy buttons. `navigator.clipboard` is missing where CI serves a report over plain HTTP.
for (const button of document.querySelectorAll(".command button")) {
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(button.parentElement.querySelector("code"));
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}

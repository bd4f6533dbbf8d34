// Each call gives the server's answer, or throws its reason.
export function postFile(path, file, name, fields) {
  const body = new FormData();
  body.append("file", file, name);
  for (const [key, value] of Object.entries(fields)) body.append(key, value);
  return post(path, body);
}

export async function postJson(path, content) {
  return (await post(path, JSON.stringify(content))).json();
}

async function post(path, body) {
  const response = await fetch(path, { method: "POST", body }).catch(() => {
    throw new Error("no answer. Check that thyroseg serve is running, and that the file has not moved");
  });
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).detail ?? "the server failed");
}

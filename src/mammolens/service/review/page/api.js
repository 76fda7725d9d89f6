// Calls to the server. Each failure is an Error whose message can be shown.
export async function request(method, path, body) {
  const json = body !== undefined && !(body instanceof FormData);
  const options = json
    ? { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } }
    : { method, body };
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("the server does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(detail);
}

export const call = async (...what) => (await request(...what)).json();

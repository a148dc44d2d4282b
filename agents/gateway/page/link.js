// The connection to the gateway. A page that has lost it must never pass for a calm one.

const QUIET_MAX_MS = 8000;
const RECONNECT_MS = 2000;
let session = {};

async function call(path, body) {
  const headers = { "Content-Type": "application/json", "X-Tocsin-Proof": localStorage.proof ?? "" };
  const response = await fetch(`api/${path}`, body && { method: "POST", headers, body: JSON.stringify(body) })
    .catch(() => { throw new Error("The gateway does not answer. It may not have got this."); });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(capital(answer.error || "refused")), { status: response.status });
  return answer;
}

class Link {
  constructor(onNews, onState) {
    this.onNews = onNews;
    this.onState = onState;
  }

  async open() {
    this.source?.close();
    this.expect(QUIET_MAX_MS);
    try {
      session = await call("session");
    } catch {
      return this.lose();
    }
    this.source?.close();
    if (!session.may_view) {
      clearTimeout(this.timer);
      return this.onState("locked");
    }
    this.source = new EventSource("api/stream");
    this.source.onerror = () => this.lose();
    this.source.onmessage = ({ data }) => {
      this.expect(QUIET_MAX_MS);
      this.onNews(JSON.parse(data));
      this.onState("live");
    };
  }

  expect(withinMs) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.lose(), withinMs);
  }

  lose() {
    this.source?.close();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.open(), RECONNECT_MS);
    this.onState("lost");
  }
}


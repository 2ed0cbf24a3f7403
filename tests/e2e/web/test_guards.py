"""Neither stored text nor a neighbour can act through the page."""

import threading

from playwright.sync_api import expect

from tests.e2e.web.steps import block


def test_stored_markup_neither_runs_nor_loads(page, memoryd):
    text = "quince </textarea><img src=planted><script>document.title='ran'</script> ![x](planted)"
    memoryd.client.add("markup", "memory.md", text)
    memoryd.client.turn("markup", text, text)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    for address in ("", "history", "conversations", "conversation?id=markup", "search"):
        page.goto(address)
        if address == "search":
            page.get_by_role("searchbox").fill("quince")
        expect(page.locator(".stored", has_text=text).first).to_be_visible()
        assert page.title() != "ran"
    assert [url for url in requested if "planted" in url] == []


def test_another_port_of_this_host_gets_no_cookie_and_cannot_act(machine, page, memoryd):
    call, heard = page.url + "call", []
    with machine.network.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()

        def answer():
            with listener.accept()[0] as connection:
                heard.append(connection.recv(1 << 16))
                connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\nA neighbour")

        threading.Thread(target=answer, daemon=True).start()
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/")
    assert b"cookie:" not in heard[0].lower()
    write = {"op": "write", "args": {"action": "add", "file": "user.md", "text": "From next door."}}
    page.evaluate(
        "([url, write]) => fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include',"
        " body: JSON.stringify(write)}).catch(() => {})",
        [call, write],
    )
    assert "next door" not in block(memoryd)

"""Debian's Tomcat on loopback, with default flags, 200 workers and a page for wrk."""

import contextlib
import urllib.request
from pathlib import Path

from .java import tool
from .servers import Server, free_port, serving, wrk

HOME = Path("/usr/share/tomcat10")
FILES = {
    "conf/server.xml": """<Server port="-1"><Service name="Catalina">
        <Connector address="127.0.0.1" port="{port}" minSpareThreads="200" compression="force"/>
        <Engine name="Catalina" defaultHost="localhost"><Host name="localhost"/></Engine>
        </Service></Server>""",
    "conf/web.xml": """<web-app>
        <servlet><servlet-name>jsp</servlet-name>
        <servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class></servlet>
        <servlet-mapping><servlet-name>jsp</servlet-name><url-pattern>*.jsp</url-pattern>
        </servlet-mapping></web-app>""",
    "webapps/ROOT/index.jsp": """<%@ page session="false" import="java.util.*" %>
        <% Map<String, Integer> prices = new TreeMap<>();
           for (int i = 0; i < 100; i++) prices.put(String.format("item %d", i), i * 7); %>
        <%= prices %>""",
}


@contextlib.contextmanager
def tomcat():
    port = free_port()
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text.format(port=port))
    places = [f"-Dcatalina.home={HOME}", f"-Dcatalina.base={Path.cwd()}"]
    start = ["-cp", f"{HOME}/bin/bootstrap.jar:{HOME}/bin/tomcat-juli.jar", *places]
    with open("log", "w") as log:
        command = [tool("java"), *start, "org.apache.catalina.startup.Bootstrap"]
        with serving(port, *command, stderr=log) as pid:
            url = f"http://127.0.0.1:{port}/index.jsp"
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=120)
            yield Server(pid, lambda seconds: wrk(url, seconds))
